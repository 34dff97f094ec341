//! The server, the confined agent, the proxy and the clients.
