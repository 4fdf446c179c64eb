"""Other people's libraries as named kernels. docs/guides/peers.md says how to add one."""
