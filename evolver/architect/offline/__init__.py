"""The architect that needs no model: small edits of source on libcst."""
