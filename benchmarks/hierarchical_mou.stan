// Weighted hierarchical mixture of unigrams with the paper's priors: topics summed out, sparse counts,
// shares computed once for each cell of covariates, and one non-centred random factor.
data {
  int<lower=1> M; int<lower=1> V; int<lower=2> J; int<lower=1> NNZ;
  vector[NNZ] count; array[NNZ] int word; array[M + 1] int row_start;
  vector<lower=0>[M] weight;
  real<lower=0> eta;
  int<lower=1> C; int<lower=1> P; int<lower=1> R;
  array[M] int cell; matrix[C, P] X; array[C] int level; row_vector[C] cell_share;
}
parameters {
  matrix[P, J - 1] beta; matrix[R, J - 1] standard_gamma; real<lower=0> variance;
  array[J] simplex[V] phi;
}
model {
  matrix[C, J] xi = append_col(X * beta + (sqrt(variance) * standard_gamma)[level], rep_vector(0, C));
  vector[C] log_normaliser;
  for (c in 1:C) log_normaliser[c] = log_sum_exp(xi[c]);
  matrix[M, J] joint;
  for (j in 1:J) {
    joint[:, j] = xi[cell, j] + csr_matrix_times_vector(M, V, count, word, row_start, log(phi[j]));
    if (eta != 1) phi[j] ~ dirichlet(rep_vector(eta, V));
  }
  vector[M] lp;
  for (d in 1:M) lp[d] = log_sum_exp(joint[d]);
  target += dot_product(weight, lp) - sum(weight) * (cell_share * log_normaliser);
  to_vector(beta) ~ normal(0, sqrt(1000));
  to_vector(standard_gamma) ~ std_normal();
  variance ~ inv_gamma(0.1, 0.1);
}
generated quantities {
  vector[J] theta = rep_vector(0, J);
  {
    matrix[C, J] xi = append_col(X * beta + (sqrt(variance) * standard_gamma)[level], rep_vector(0, C));
    for (c in 1:C) theta += cell_share[c] * softmax(xi[c]');
  }
}
