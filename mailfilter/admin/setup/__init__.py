"""Putting mailfilter into a server's Postfix and Dovecot as a milter, and taking it out again.

`planning` works out the steps and changes nothing; `journal` carries them out and remembers how to undo them.
"""
