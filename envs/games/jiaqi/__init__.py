"""Tibetan jiaqi (藏式夹棋)."""
