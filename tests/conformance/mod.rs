//! Guests that misbehave, in the real sandbox.
