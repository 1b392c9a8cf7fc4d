"""Figures. Each draws a table and computes nothing."""
