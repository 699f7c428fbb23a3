"""The HTML report, built from run folders. It needs neither torch nor a network."""
