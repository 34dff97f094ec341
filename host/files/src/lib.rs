//! File trees: snapshots, capture and the overlay that guests see.
