"""The running service: one service layer, with REST and gRPC in front of it."""
