from pysenti.captioning.caption_files import Caption, read_captions

__all__ = ["Caption", "read_captions"]
