"""Choosing what the model needs, with no I/O and no model: values in, values out.

cache      whether a change of context is worth what it costs the prompt cache
words      a text as the terms that it is found by
ranking    how well each earlier message answers to a prompt
choice     which turns to send within a budget, and why
runs       a finished tool call, and what it did
clutter    which tool outputs are safe to drop
trimming   which calls to shorten inside a tool loop, and when
stand_ins  what the model receives in their place
replay     what trimming would have done in a recorded session
"""
