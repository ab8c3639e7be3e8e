def curve_bands(predictions, level):
    raise NotImplementedError
