"""The live page: the report's views, served for runs that may be going on."""
