def runs_as_predictions(runs, positive):
    raise NotImplementedError
