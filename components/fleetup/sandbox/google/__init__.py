"""A simulated Google Cloud.

Its facts come from Google's documents and provider, never from fleetup's own tables: otherwise the two could not
disagree, and the sandbox would prove nothing.
"""
