contenders: null # every candidate that suits the process, unless its entry says `auto: false`
baselines: [] # compared and reported, but never registered
average: true # their weighted average contends too
