# The correlational probe.
name: original
