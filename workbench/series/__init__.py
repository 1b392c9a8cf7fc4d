"""The notebook series: its parameters, stored fits, output folder and runner."""
