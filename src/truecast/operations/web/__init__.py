"""`truecast review --web`: a loopback server, and a page that drives a `ReviewQueue` through it."""
