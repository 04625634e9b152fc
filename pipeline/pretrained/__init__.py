"""Downloaded resources: the sentence encoder, the image encoder and WordNet."""
