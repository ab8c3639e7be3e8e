"""How many rows a study needs."""


def growth_needed(*args, **options):
    raise NotImplementedError
