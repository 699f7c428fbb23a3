# The correlational probe, on natural sentences with the classes evened.
name: balanced
