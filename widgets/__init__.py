"""Widgets that draw a RunView and post messages. They decide nothing about the run."""
