//! Offers judging and the proposer's operations on a socket.
