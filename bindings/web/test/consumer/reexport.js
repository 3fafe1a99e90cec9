export * from 'upsweep';
