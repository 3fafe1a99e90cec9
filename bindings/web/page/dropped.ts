import { isWanted } from './file_names.ts';
import type { Job, SourceFile } from './messages.ts';

export function named(files: Iterable<File>): SourceFile[] {
  return Array.from(files, (file) => ({ name: file.name, bytes: file }));
}

async function filesUnder(
  folder: FileSystemDirectoryEntry,
  kind: Job['kind'],
): Promise<SourceFile[]> {
  const reader = folder.createReader();
  const files: SourceFile[] = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>(reader.readEntries.bind(reader));
    if (entries.length === 0) return files.sort((a, b) => a.name.localeCompare(b.name));
    for (const entry of entries) {
      if (entry.isDirectory) {
        files.push(...(await filesUnder(entry as FileSystemDirectoryEntry, kind)));
      } else if (isWanted(entry.name, kind)) {
        const file = entry as FileSystemFileEntry;
        files.push({
          name: entry.fullPath.slice(1),
          bytes: await new Promise<File>(file.file.bind(file)),
        });
      }
    }
  }
}

/** The files that were dropped, and the wanted ones in the folders that were. */
export async function droppedFiles(
  transfer: DataTransfer,
  kind: Job['kind'],
): Promise<SourceFile[]> {
  const lists = Array.from(transfer.items, async (item) => {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) return filesUnder(entry as FileSystemDirectoryEntry, kind);
    const file = item.getAsFile();
    return file ? named([file]) : [];
  });
  return (await Promise.all(lists)).flat();
}
