"""The architect that investigates: a model that works in turns, with tools."""
