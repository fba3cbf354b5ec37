return holder and describe() or {}
