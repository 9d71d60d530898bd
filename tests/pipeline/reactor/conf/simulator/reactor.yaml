_target_: reactor.Reactor
holdup_t: 5.0
