name: distilbert/distilgpt2
