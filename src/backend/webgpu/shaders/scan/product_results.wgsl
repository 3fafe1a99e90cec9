// The outputs of a thread of a CumProd, from the product before it; see common/thread_products.

fn products_of(items: Items, start: Accs, is_moderate: bool) -> Items {
  // These lack their exponents. The value of `start` has met at most 32 totals, so each of them
  // that is finite and not 0 lies from 2^-64 to 2^96.
  let prefixes = prefixes_of(factors_of(items, is_moderate).values, start);
  var products = Items({% for i in range(items * width) %}prefixes[{{ i }}].x, {% endfor %});
  var stays_normal = is_moderate;
## for v in range(width)
  var exponent{{ v }} = exponent_apart(start[{{ v }}]);
  stays_normal &= (exponent{{ v }} >= -60) & (exponent{{ v }} <= 30);
## endfor
  if stays_normal {
    return Items(
## for i in range(items * width)
      as_bits(as_float(products[{{ i }}]) * as_float(power_of_two(exponent{{ i % width }}))),
## endfor
    );
  }

  var rest = items;
  for (var done = p.zero; done < ITEMS; done += {{ rare_steps }}u) {
## for i in range(rare_steps * width)
    let own{{ i }} = select(split(rest[{{ i }}]).exponent, 0, is_moderate);
    let product{{ i }} = scaled(products[{{ i }}],
                         exponent{{ i % width }}{% if not exclusive %} + own{{ i }}{% endif %});
    exponent{{ i % width }} += own{{ i }};
## endfor
## for queue in ["rest", "products"]
    {{ queue }} = Items(
## for i in range((items - rare_steps) * width)
      {{ queue }}[{{ rare_steps * width + i }}],
## endfor
      {% for i in range(rare_steps * width) %}product{{ i }}, {% endfor %}
    );
## endfor
  }
  return products;
}
