"""Flickr8k, Flickr30k, COCO and a user's own captions, to one dataset folder."""
