"""One scenario a file. Each has CASES, CONTENDERS, RUNS, TARGETS and `measure`.

`measure(case, contender, scale)` makes one run and returns its figures by name. `scale` turns
a full-size count into the one to use. The module's docstring is printed with its table.
LEFT_OUT, if there, holds the pairs of case and contender that are not run.
"""
