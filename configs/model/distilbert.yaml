name: distilbert/distilbert-base-uncased
