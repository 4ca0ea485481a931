//! Go-style channels.
