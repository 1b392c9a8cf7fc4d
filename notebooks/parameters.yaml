# Parameters for `surveytopics reproduce --params parameters.yaml --out out`. Only `file` and `text` are needed.
# Most have the name and meaning of an option of `surveytopics fit`. Relative paths start from this file's folder.

# The survey
file: survey.csv
text: answer # or a list, whose further columns count towards mentions
id: id
weight: weight
strata: stratum
psu: psu
population: adults in the United States # whom the shares describe
language: auto
# where: {mode: [web, phone]} # a domain; the other rows stay in the design
# replicates: repwt
# replicate_method: bootstrap

# The paper's models, in notebooks 3 to 6
topics: auto # or a number, which notebook 8 then uses too
eta: 0.35 # the concentration of the words' prior; notebook 3 shows what it does
# alpha: [5, 1, 1] # the shares' prior: one number, or one for each of `topics`
# fixed_variance: 1000 # the priors of the effects, in notebook 5
# random_variance_prior: [0.1, 0.1]
fixed: [gender, race, age_group]
random: [state]
first_group: {race: Black, gender: Woman, age_group: 35-50, state: GA}
second_group: {race: White, gender: Man, age_group: 18-34, state: CA}
chains: 4
# draws: 500 # a given number stops the chains from running on until they pass
seed: 0

# The groups that notebook 8 compares
by: [party, age_group]
# tone: true # it then also counts praise and complaint for each topic

# A language model as the coder of notebook 8
# llm: qwen3-32b
# llm_url: http://localhost:8080/v1
