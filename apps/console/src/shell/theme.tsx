import { Monitor, Moon, Sun } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { IconButton } from '../design/button.tsx';

const STORED = 'keelson.theme';
const THEMES = {
  system: { icon: Monitor, next: 'light' },
  light: { icon: Sun, next: 'dark' },
  dark: { icon: Moon, next: 'system' },
} as const;
type Theme = keyof typeof THEMES;

function storedTheme(): Theme {
  const theme = localStorage.getItem(STORED);
  return theme === 'light' || theme === 'dark' ? theme : 'system';
}

document.documentElement.dataset.theme = storedTheme();

export function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState(storedTheme);
  const { icon, next } = THEMES[theme];
  function change(): void {
    localStorage.setItem(STORED, next);
    document.documentElement.dataset.theme = next;
    setTheme(next);
  }
  return <IconButton label={`Theme: ${theme}`} icon={icon} onClick={change} />;
}
