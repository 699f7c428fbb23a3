"""From a model's output to the number whose change is an effect."""
