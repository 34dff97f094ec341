//! Sprag's store: episodes, blobs, generations and a hash-chained log.
