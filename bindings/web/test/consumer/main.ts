import { cumsum } from 'upsweep';

const x = { data: new Float32Array([1, 2, 3, 4, 5, 6]), shape: [2, 3] };
document.querySelector('output')!.textContent = await cumsum(x, { axis: 1 }).then(
  ({ data }) => data.join(' '),
  String,
);
