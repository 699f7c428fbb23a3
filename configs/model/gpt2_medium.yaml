name: openai-community/gpt2-medium
