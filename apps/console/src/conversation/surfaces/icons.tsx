import * as lucide from 'lucide-react';
import type { ReactNode } from 'react';
import { type Bound, textOf } from './node.tsx';

const ICONS = new Map(
  Object.entries({
    accountCircle: lucide.CircleUser,
    add: lucide.Plus,
    arrowBack: lucide.ArrowLeft,
    arrowForward: lucide.ArrowRight,
    attachFile: lucide.Paperclip,
    calendarToday: lucide.Calendar,
    call: lucide.Phone,
    camera: lucide.Camera,
    check: lucide.Check,
    close: lucide.X,
    delete: lucide.Trash2,
    download: lucide.Download,
    edit: lucide.Pencil,
    event: lucide.CalendarCheck,
    error: lucide.CircleAlert,
    fastForward: lucide.FastForward,
    favorite: lucide.Heart,
    favoriteOff: lucide.HeartOff,
    folder: lucide.Folder,
    help: lucide.CircleHelp,
    home: lucide.House,
    info: lucide.Info,
    locationOn: lucide.MapPin,
    lock: lucide.Lock,
    lockOpen: lucide.LockOpen,
    mail: lucide.Mail,
    menu: lucide.Menu,
    moreVert: lucide.EllipsisVertical,
    moreHoriz: lucide.Ellipsis,
    notificationsOff: lucide.BellOff,
    notifications: lucide.Bell,
    pause: lucide.Pause,
    payment: lucide.CreditCard,
    person: lucide.User,
    phone: lucide.Phone,
    photo: lucide.Image,
    play: lucide.Play,
    print: lucide.Printer,
    refresh: lucide.RefreshCw,
    rewind: lucide.Rewind,
    search: lucide.Search,
    send: lucide.Send,
    settings: lucide.Settings,
    share: lucide.Share2,
    shoppingCart: lucide.ShoppingCart,
    skipNext: lucide.SkipForward,
    skipPrevious: lucide.SkipBack,
    star: lucide.Star,
    starHalf: lucide.StarHalf,
    starOff: lucide.StarOff,
    stop: lucide.Square,
    upload: lucide.Upload,
    visibility: lucide.Eye,
    visibilityOff: lucide.EyeOff,
    volumeDown: lucide.Volume1,
    volumeMute: lucide.Volume,
    volumeOff: lucide.VolumeX,
    volumeUp: lucide.Volume2,
    warning: lucide.TriangleAlert,
  }),
);

type Drawing = { svgPath: string };

export function Icon({ name }: { name: Bound<string | Drawing> | string | Drawing }): ReactNode {
  const value = typeof name === 'object' && 'value' in name ? name.value : name;
  if (typeof value === 'object' && value)
    return (
      <svg className="lucide" viewBox="0 0 24 24" aria-hidden>
        <path d={value.svgPath} fill="currentColor" />
      </svg>
    );
  const Drawn = ICONS.get(textOf(value)) ?? lucide.Circle;
  return <Drawn role="img" aria-hidden={false} aria-label={textOf(value)} />;
}
