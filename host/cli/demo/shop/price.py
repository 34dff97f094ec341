def total(cents: int, is_member: bool) -> int:
    return cents * 90 // 100 if is_member else cents
