"""The command line: the only code that prints its results or exits.

`main` lists the commands in groups, and each group is a module. A command NAME is two functions
there, `NAME_arguments(parser)` and `NAME_command(args)`. What only some commands of a group need is
imported inside them, so that the others start quickly.
"""
