"""Applies the fixes that engines propose, and verifies each by resolving the result.

An engine lists its rules in `Engine.get_fix_rules`. `removal` and `hoisting` have engine-neutral rules to adopt.
"""
