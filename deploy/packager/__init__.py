"""Turns a finished build into packages that need only glibc 2.28, without compiling it again."""
