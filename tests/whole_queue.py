def admitted_by_reading_all(quota, used, queue):
    """The rule of admission, written as plainly as can be. Gives the places of the jobs that start."""
    free = {name: limit - used.get(name, 0) for name, limit in quota.items()}
    awaited, started = set(), []
    for place, needs in enumerate(queue):
        short = {name for name in needs if name in awaited or needs[name] > free.get(name, needs[name])}
        if not short:
            started.append(place)
        if not short or not awaited:
            free = {name: amount - needs.get(name, 0) for name, amount in free.items()}
        awaited |= short
    return started
