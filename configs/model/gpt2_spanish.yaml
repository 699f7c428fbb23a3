name: datificate/gpt2-small-spanish
