  // Builds `levels` levels of common/block_tree on `rows` rows from `first`. A scan of wide totals
  // would take too long to compile unrolled.
## if scans and acc_words > 2
  for (var level = 0u; level < {{ levels }}u; level++) { build_level(first, rows, level, thread); }
## else
## for level in range(levels)
  build_level(first, rows, {{ level }}u, thread);
## endfor
## endif
