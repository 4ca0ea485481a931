//! Every way for a task to send and receive: the async interfaces, and streams and sinks.

use std::pin::Pin;

use anychan::{
    AnyReceiver, AnySender, AnyValue, ChannelHolder, Receiver, SendError, SendSink, Sender,
};
use futures::{Sink, SinkExt, StreamExt, future::ready, stream::BoxStream};

use super::{Cases, Interface, Rx, Tx, async_interfaces, cases};

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Call(Interface),
    Adapter { erased: bool },
}

pub fn routes() -> Cases<Route> {
    let adapters = ERASED.map(|erased| Route::Adapter { erased });
    cases(async_interfaces().map(Route::Call).chain(adapters))
}

impl Route {
    /// Handles on the channel of `holder`.
    pub fn ends_of(self, holder: &ChannelHolder) -> (Producer, Consumer) {
        match self {
            Self::Call(interface) => {
                let (tx, rx) = interface.ends_of(holder);
                (Producer::Call(tx), Consumer::Call(rx))
            }
            Self::Adapter { erased } => (
                match (holder.sender().unwrap(), erased) {
                    (tx, false) => Producer::Sink(tx.into_sink()),
                    (tx, true) => Producer::AnySink(AnySender::from(tx).into_sink()),
                },
                Consumer::Stream(stream_of(holder.receiver().unwrap(), erased)),
            ),
        }
    }
}

pub enum Producer {
    Call(Tx<u32>),
    /// Not a `BoxSink`, which panics if it is used again after an error.
    Sink(SendSink<Sender<u32>>),
    AnySink(SendSink<AnySender>),
}

impl Producer {
    /// False if the channel is closed.
    pub async fn send(&mut self, value: u32) -> bool {
        match self {
            Self::Call(tx) => tx.sending(&mut Some(value)).await.is_ok(),
            Self::Sink(sink) => sink.send(value).await.is_ok(),
            Self::AnySink(sink) => sink.send(AnyValue::new(value)).await.is_ok(),
        }
    }
}

pub enum Consumer {
    Call(Rx<u32>),
    Stream(BoxStream<'static, u32>),
}

impl Consumer {
    /// `None` if the channel has ended.
    pub async fn recv(&mut self) -> Option<u32> {
        match self {
            Self::Call(rx) => rx.receiving().await.ok(),
            Self::Stream(stream) => stream.next().await,
        }
    }
}

pub const ERASED: [bool; 2] = [false, true];

/// The error is the refused value.
pub type BoxSink = Pin<Box<dyn Sink<u32, Error = u32> + Send>>;

pub fn stream_of(rx: Receiver<u32>, erased: bool) -> BoxStream<'static, u32> {
    match erased {
        false => rx.into_stream().boxed(),
        true => AnyReceiver::from(rx)
            .into_stream()
            .map(|value| value.downcast().unwrap())
            .boxed(),
    }
}

pub fn sink_of(tx: Sender<u32>, erased: bool) -> BoxSink {
    if !erased {
        return Box::pin(tx.into_sink().sink_map_err(SendError::into_inner));
    }
    let sink = AnySender::from(tx).into_sink();
    let sink = sink.sink_map_err(|error| error.into_inner().downcast::<u32>().unwrap());
    Box::pin(sink.with(|value: u32| ready(Ok(AnyValue::new(value)))))
}
