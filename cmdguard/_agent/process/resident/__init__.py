"""A server that answers calls with everything already imported. docs/resident.md describes it.

client.c ──socket──► worker ◄──forks── server ◄──starts── oneshot ◄──exec, on any doubt── client.c
"""
