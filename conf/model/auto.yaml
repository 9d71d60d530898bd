contenders: null # every candidate that suits the process, unless its entry's `auto` says otherwise
baselines: [last_result, ridge, simulator] # compared and reported, but never registered
average: true # the champion is their weighted average, not the best of them
