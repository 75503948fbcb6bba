"""Everything that Ridgeline can be asked to do. The command line, Python and HTTP only translate to these functions.

An operation takes an OpenGallery, cleans its own ids, writes its own logs, and returns a typed result.
The model's libraries are imported where they are used, so a process that only hands out work does not wait for them.
"""
